"""Menu of synthetic example cases."""

from functools import partial

from PySide6.QtWidgets import QMenu

from gui.app.shell import Shell
from scoring.cases.examples import load_example_cases, load_example_examinations


def open_example(shell: Shell, title: str) -> None:
    shell.start_case(
        (load_example_cases() | load_example_examinations())[title].build_case(), "score"
    )


def open_charts_example(shell: Shell) -> None:
    from scoring.importing.example_charts import create_chart_example

    shell.start_case(create_chart_example(), "charts")


def populate_examples_menu(shell: Shell, menu: QMenu) -> QMenu:
    for group in (load_example_cases(), load_example_examinations()):
        if not menu.isEmpty():
            menu.addSeparator()
        for title in group:
            menu.addAction(title, partial(open_example, shell, title))
    menu.addSeparator()
    menu.addAction("Invented examination with charts", partial(open_charts_example, shell))
    return menu
