"""The files of one cohort, each with its role."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.atlas.layers import LAYERS
from core.errors import InputError
from precompute.ingest.archives import all_files, is_archive, is_hidden
from precompute.ingest.cbioportal import Study, is_description, read_study
from precompute.ingest.config import NONE, Config, read_config
from precompute.ingest.gdc import COUNT_FILE
from precompute.ingest.report import QuestionError, Report, examples
from precompute.ingest.roles import OTHER_KINDS, REPEATABLE, ROLES, guessed_role, named_role

MAX_GUESSED_FILES = 100


@dataclass(frozen=True)
class Sources:
    """`count_files` are GDC's, one a sample."""

    by_role: dict[str, list[Path]]
    count_files: list[Path]
    study: Study | None
    config: Config

    def all(self, role: str) -> list[Path]:
        return self.by_role.get(role, [])

    def one(self, role: str) -> Path | None:
        return next(iter(self.all(role)), None)

    def profile(self, role: str) -> dict[str, str]:
        """What a cBioPortal study says of the file."""
        return self.study.profiles.get(path, {}) if self.study and (path := self.one(role)) else {}


def _top_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_file() and not is_hidden(path.name)]


def _holds_cohort(path: Path) -> bool:
    names = _top_files(path) if path.is_dir() else []
    return any(named_role(file) == "clinical" or file.name == "meta_study.txt" for file in names)


def cohort_groups(paths: Sequence[Path]) -> list[list[Path]]:
    """Each folder or archive is a cohort. Single files make one together, with any folder that is not whole."""
    loose = [path for path in paths if path.is_file() and not is_archive(path)]
    if all(OTHER_KINDS.fullmatch(path.name.lower()) for path in loose):
        return [[path] for path in paths]
    return [*([path] for path in paths if _holds_cohort(path)), [path for path in paths if not _holds_cohort(path)]]


def default_name(paths: Sequence[Path]) -> str:
    """That of the folder or archive, or of the folder that single files lie in."""
    first = paths[0].resolve()
    whole = len(paths) == 1 and (first.is_dir() or is_archive(first))
    name = re.sub(r"\.(zip|tgz|tar(\.\w+)?)$", "", first.name, flags=re.IGNORECASE) if whole else first.parent.name
    return re.sub(r"[^\w-]+", "_", name).strip("_-")


def _own_config(files: Sequence[Path]) -> Path | None:
    """A settings file under another name is still meant to be read."""
    found = [path for path in files if path.suffix.lower() == ".toml"]
    found = [path for path in found if path.stem.lower() == "cohort"] or found
    if len(found) > 1:
        raise InputError(f"There are {examples(path.name for path in found)}. Name the one to use cohort.toml.")
    return found[0] if found else None


def _files(paths: Sequence[Path], scratch: Path) -> tuple[list[Path], bool]:
    """Also whether they are a folder with our standard names, whose other contents are left alone."""
    if absent := [str(path) for path in paths if not path.exists()]:
        raise InputError(f"There is no file or folder called {absent[0]}.")
    if len(paths) == 1 and paths[0].is_dir():
        named = {named_role(path) for path in _top_files(paths[0])}
        if "clinical" in named and named & set(LAYERS):
            return _top_files(paths[0]), True
        if "clinical" not in named and sum(map(_holds_cohort, paths[0].iterdir())) > 1:
            raise InputError(f"{paths[0]} holds cohort folders. Import them with “prognomap import {paths[0]}/*”.")
    return all_files(paths, scratch), False


def _declared_roles(files: Sequence[Path], config: Config) -> dict[Path, str]:
    by_name = {path.name.casefold(): path for path in files}
    for name, role in config.files.items():
        if name.casefold() not in by_name or role not in (*ROLES, NONE):
            raise InputError(
                f"[files] says that {name} is “{role}”. Name a file that is here, and one "
                f"of {', '.join(ROLES)} or {NONE}."
            )
    return {by_name[name.casefold()]: role for name, role in config.files.items()}


def _roles(files: list[Path], study: Study | None, config: Config, *, standard: bool) -> dict[Path, str]:
    """What the user declared comes first, then a study's meta files or a standard name, then a guess."""
    roles = _declared_roles(files, config)

    def add(found: Mapping[Path, str | None], *, shared: Sequence[str]) -> None:
        taken = set(roles.values()) - set(shared)
        roles.update({path: role for path, role in found.items() if role and path not in roles and role not in taken})

    add(study.roles if study else {path: named_role(path) for path in files}, shared=REPEATABLE)
    if not study:
        unknown = [path for path in files if path not in roles][:MAX_GUESSED_FILES]
        guesses = {path: guessed_role(path, by_content=not standard) for path in unknown}
        if standard:
            counts = Counter(guesses.values())
            guesses = {
                path: role for path, role in guesses.items() if counts[role] == 1 and role in (*LAYERS, "probe_map")
            }
        named = {named_role(path) for path in roles}
        add(guesses, shared=[role for role in REPEATABLE if role not in named])
    return {path: role for path, role in roles.items() if role != NONE}


def _require_one_each(by_role: dict[str, list[Path]], shown: Sequence[Path]) -> None:
    for role, paths in by_role.items():
        names = [path.name for path in paths]
        if len(paths) > 1 and (
            role not in REPEATABLE or (role == "clinical" and sum(named_role(path) == role for path in paths) > 1)
        ):
            raise QuestionError(
                f"Both {names[0]} and {names[1]} look like the {role.replace('_', ' ')} file. Keep one.",
                f'Or put  [files]  "{names[1]}" = "{NONE}"  in cohort.toml.',
            )
    if not {"clinical", "series_matrix"} & set(by_role):
        raise QuestionError(
            f"There is no clinical table among the files ({examples((path.name for path in shown), 8) or 'none'}).",
            "Add one, or name it clinical.tsv, .csv, .txt or .xlsx.",
        )


def find_sources(
    paths: Sequence[Path], scratch: Path, config_file: Path | None, settings: Mapping[str, Any], report: Report
) -> Sources:
    files, standard = _files(paths, scratch)
    config = read_config(config_file or _own_config(files), settings)
    study = None if standard else read_study(files)
    count_files = [path for path in files if COUNT_FILE.fullmatch(path.name)]
    files = [path for path in files if path.suffix.lower() != ".toml" and not COUNT_FILE.fullmatch(path.name)]
    roles = _roles(files, study, config, standard=standard)
    shown = [path for path in files if path in roles or not (study and is_description(path))]
    for path in shown[:MAX_GUESSED_FILES]:
        report.offer(["files", path.name], path.name, [*ROLES, NONE], roles.get(path, NONE))
    by_role = {role: found for role in ROLES if (found := [path for path in roles if roles[path] == role])}
    _require_one_each(by_role, shown)
    if count_files and not {"sample_sheet", "expression"} & set(by_role):
        raise InputError("GDC's count files do not say whose they are. Add the sample sheet from GDC's cart.")
    if renamed := [f"{path.name} is {role}" for path, role in roles.items() if named_role(path) != role]:
        report.understood.append(f"files: {'; '.join(renamed)}")
    unread = [path.name for path in shown if path not in roles]
    report.drop(
        default_name(paths), unread, "files that are not read; name one after its role, or list it under [files]"
    )
    return Sources(by_role, count_files if "sample_sheet" in by_role else [], study, config)
