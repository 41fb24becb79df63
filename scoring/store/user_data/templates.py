"""The user's templates. They contain text from cases, so they get the same protection."""

from pathlib import Path

from msgspec import Struct, json

from scoring.cases.templates import Template
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.common.paths import get_user_directory
from scoring.common.storage import MEGABYTE, decode_json
from scoring.store import TEMPLATES_FILE_NAME
from scoring.store.disk import read_private, write_private
from scoring.store.encryption.file_protection import find_private_copy_key
from scoring.store.encryption.keyring import require_secret
from scoring.tables.values import normalize_name

MAX_TEMPLATE_COUNT = 200


class _TemplateFile(Struct, frozen=True, forbid_unknown_fields=True):
    templates: list[Template]


def _get_templates_path() -> Path:
    return get_user_directory() / TEMPLATES_FILE_NAME


def load_templates() -> list[Template]:
    """Return the user's templates, sorted by name."""
    path = _get_templates_path()
    if not stat_if_exists(path):
        return []
    description = f"a list of templates (it is in {path.parent})"
    return decode_json(
        read_private(path, 20 * MEGABYTE), path.name, _TemplateFile, description
    ).templates


def find_saved_template(name: str) -> Template | None:
    return next(
        (
            template
            for template in load_templates()
            if normalize_name(template.name) == normalize_name(name)
        ),
        None,
    )


def save_template(template: Template, *, replaced_name: str = "") -> None:
    """Save `template`, replacing the one named `replaced_name`.

    Raises InputError if another template has its name, or the count limit is reached.
    """
    other_templates = _load_templates_except(replaced_name)
    if normalize_name(template.name) in (normalize_name(other.name) for other in other_templates):
        raise InputError(f'There is already a template named "{template.name}".')
    if len(other_templates) >= MAX_TEMPLATE_COUNT:
        raise InputError(f"You can keep at most {MAX_TEMPLATE_COUNT} templates. Delete one first.")
    _write_templates([*other_templates, template])


def delete_template(name: str) -> None:
    _write_templates(_load_templates_except(name))


def _load_templates_except(name: str) -> list[Template]:
    return [
        template
        for template in load_templates()
        if normalize_name(template.name) != normalize_name(name)
    ]


def _write_templates(templates: list[Template]) -> None:
    if key := find_private_copy_key(None):
        require_secret(
            key, "The list of templates"
        )  # Never encrypt with a key that the user cannot unlock.
    template_file = _TemplateFile(
        sorted(templates, key=lambda template: normalize_name(template.name))
    )
    write_private(
        _get_templates_path(), json.format(json.encode(template_file)) + b"\n", owner_path=None
    )
