<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-cutscore-case">
    <comment>Cutscore case</comment>
    <icon name="cutscore"/>
    <glob pattern="*.cutscore"/>
  </mime-type>
  <mime-type type="application/x-cutscore-review">
    <comment>Cutscore blind copy</comment>
    <icon name="cutscore"/>
    <glob pattern="*.cutscore-review"/>
  </mime-type>
</mime-info>
