from pkgutil import resolve_name

from gui.window import lazy_imports
from gui.window.menus import MENUS, MenuCommand


def test_lazy_commands_and_workspaces_resolve_to_callables():
    commands = [
        item.handler for menu in MENUS.values() for item in menu if isinstance(item, MenuCommand)
    ]
    callables = [*commands, *lazy_imports._WORKSPACE_FACTORIES.values()]
    paths = [
        target._dotted_name
        for target in callables
        if isinstance(target, lazy_imports._LazyAttribute)
    ]
    assert "gui.actions.case_status.show_finalize_dialog" in paths
    assert all(callable(resolve_name(path)) for path in paths)
