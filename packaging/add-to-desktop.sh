#!/bin/sh
# Adds the Cutscore in this folder to the user's application menu, and opens case files with it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/mime/packages" "$data/icons/hicolor/scalable/apps"
cp "$here/_internal/resources/icons/cutscore.svg" "$data/icons/hicolor/scalable/apps/"
cp "$here/cutscore-mime.xml" "$data/mime/packages/"
# The Desktop Entry Specification escapes a quoted path twice, and doubles a percent sign.
program=$(printf '%s' "$here/cutscore" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' "$here/cutscore.desktop"
    printf 'Exec="%s" open %%f\n' "$program"
} >"$data/applications/cutscore.desktop"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "Cutscore is in the application menu. Run this again if you move the folder."
