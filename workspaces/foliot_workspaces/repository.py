"""The user's git repository: where base comes from, and where the result goes."""

import enum
import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import attrs

from foliot import BadInput, Blobs, Change, Origin
from foliot_workspaces.commits import between
from foliot_workspaces.git import NO_USER_CONFIG, GitFailed, git, names

# Otherwise a .gitattributes file would rewrite bytes on their way in or out.
_RAW_BYTES = "* -text -ident -filter -working-tree-encoding -eol\n"
_AGENT = "[user]\n\tname = foliot agent\n\temail = agent@foliot.invalid\n[gc]\n\tauto = 0\n"


class History(enum.StrEnum):
    """What a tree's private git directory holds."""

    ALL = "all"
    """Base and its ancestors."""
    BASE = "base"


@attrs.frozen
class Repository:
    root: Path
    folder: str = "."
    """Where within it the user pointed."""

    @classmethod
    def find(cls, path: Path) -> "Repository":
        try:
            root = os.fsdecode(git(path, "rev-parse", "--show-toplevel")).removesuffix("\n")
        except GitFailed as failure:
            if "dubious ownership" in failure.errors:
                raise BadInput(f"{failure}. Add it to git's safe.directory.") from None
            raise BadInput(
                f"{path.absolute()} is not in a git repository. Run `git init` and commit, "
                "or name one with --repo."
            ) from None
        return cls(Path(root), os.path.relpath(path.resolve(), root))

    def git(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(git(self.root, *arguments, stdin=stdin, ok=ok)).removesuffix("\n")

    def resolve(self, revision: str = "HEAD") -> str:
        name = f"{revision}^{{commit}}"
        if commit := self.git("rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1)):
            return commit
        if revision == "HEAD":
            raise BadInput(f"{self.root} has no commits. Commit what the work should start from.")
        raise BadInput(f"{self.root} has no commit {revision!r}. Check the name, or fetch it.")

    def origin(self, revision: str = "HEAD", history: History = History.ALL) -> Origin:
        return Origin("git", str(self.root), self.resolve(revision), {"history": history})

    def change(self, base: str, revision: str, blobs: Blobs) -> Change:
        """Return what turns the commit `base` into the commit `revision`."""
        return between(self.root, self.resolve(base), self.resolve(revision), blobs)

    def files(self, commit: str) -> list[str]:
        return names(git(self.root, "ls-tree", "-r", "-z", "--name-only", commit))

    def read(self, commit: str, path: str) -> bytes:
        return git(self.root, "cat-file", "blob", f"{commit}:{path}")

    def uncommitted(self) -> list[str]:
        return [line[3:] for line in names(git(self.root, "status", "-z", "--no-renames"))]

    def snapshot(self, leaving_out: Collection[str] = ()) -> str:
        """Return a commit of the work tree, on top of HEAD. Index and refs stay as they are.

        The same files give the same commit, so what was cached for it is found again.
        """
        head = self.resolve()
        date = self.git("show", "-s", "--no-show-signature", "--format=%cI", head)
        identity = {"NAME": "foliot", "EMAIL": "foliot@foliot.invalid", "DATE": date}
        env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()}
        with tempfile.TemporaryDirectory() as scratch:
            env["GIT_INDEX_FILE"] = f"{scratch}/index"
            with suppress(FileNotFoundError):
                index = self.root / self.git("rev-parse", "--git-path", "index")
                shutil.copy2(index, env["GIT_INDEX_FILE"])
            git(self.root, "add", "--all", env=env)
            for path in leaving_out:
                git(self.root, "reset", "-q", head, "--", f":(literal){path}", env=env)
            tree = git(self.root, "write-tree", env=env).decode().strip()
        if tree == self.git("rev-parse", f"{head}^{{tree}}"):
            return head
        options = ("--no-gpg-sign", "-p", head, "-m", "Uncommitted changes")
        return git(self.root, "commit-tree", *options, tree, env=env).decode().strip()

    def commit(self, change: Change, blobs: Blobs, branch: str | None, message: str) -> str:
        """Make one commit of base plus the change, and point `branch` at it if there is one.

        No work tree is touched.
        """
        ref = f"refs/heads/{branch}".encode() if branch else b"refs/foliot/draft"
        script = [
            b"commit %b\nmark :1\ncommitter %b\n" % (ref, self._identity()),
            _data(message.replace("\0", "").encode(errors="replace")),
            b"from %b\n" % change.base.encode(),
        ]
        for edit in sorted(change.edits, key=lambda edit: edit.after is not None):
            path = b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(edit.path))
            if edit.after:
                script.append(b"M %b inline %b\n" % (edit.after.mode.encode(), path))
                script.append(_data(blobs.get(edit.after.content)))
            else:
                script.append(b"D %b\n" % path)
        script.append(b"\nget-mark :1\n%bdone\n" % (b"" if branch else b"reset %b\n" % ref))
        return self.git("fast-import", "--quiet", "--force", "--done", stdin=b"".join(script))

    def _identity(self) -> bytes:
        with suppress(GitFailed):
            return git(self.root, "var", "GIT_COMMITTER_IDENT").strip()
        fallback = {"GIT_COMMITTER_NAME": "foliot", "GIT_COMMITTER_EMAIL": "foliot@foliot.invalid"}
        return git(self.root, "var", "GIT_COMMITTER_IDENT", env=fallback).strip()


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


class GitSource:
    """Fetches base into a repository of its own, so that nothing later can be reached from it."""

    def lay_out(self, origin: Origin, tree: Path, shared: Path, shared_inside: str) -> list[str]:
        def private(*arguments: str) -> bytes:
            return git(tree, *arguments, env=NO_USER_CONFIG)

        algorithm = "sha1" if len(origin.digest) == 40 else "sha256"
        private("init", "-q", "--template=", "-b", "main", f"--object-format={algorithm}")
        own = tree / ".git"
        (own / "info").mkdir()
        (own / "info" / "attributes").write_text(_RAW_BYTES)
        (own / "info" / "exclude").write_bytes(_users_excludes(origin.location))
        is_whole = origin.options.get("history", History.ALL) == History.ALL
        git(
            tree,
            *("-c", "fetch.unpackLimit=1", "-c", "core.logAllRefUpdates=false", "fetch", "-q"),
            *("--update-head-ok", "--no-write-fetch-head", "--no-auto-gc", "--no-prune"),
            *(["--update-shallow"] if is_whole else ["--depth=1", "--no-tags"]),
            *("--no-recurse-submodules", "--", origin.location, f"{origin.digest}:refs/heads/main"),
        )
        private("read-tree", "--reset", "-u", origin.digest)
        paths = names(private("ls-files", "-z"))
        with (own / "config").open("a") as config:
            config.write(_AGENT)
        # The copy is beyond any agent's reach, and holds the objects for every tree.
        (own / "objects").rename(shared / "objects")
        shutil.copytree(own, shared / "git")
        (shared / "objects").rename(shared / "git" / "objects")
        (own / "objects" / "info").mkdir(parents=True)
        (own / "objects" / "info" / "alternates").write_text(f"{shared_inside}/git/objects\n")
        return paths

    def ignored(self, pristine: Path, shared: Path, paths: Collection[str]) -> Collection[str]:
        # git refuses to look behind a link, and the agent may have put a folder in one's place.
        folders = {path.rpartition("/")[0] for path in paths}
        plain = {each for each in folders if (pristine / each).resolve() == pristine / each}
        asked = [f"./{path}" for path in paths if path.rpartition("/")[0] in plain]
        output = git(
            pristine,
            *(f"--git-dir={shared / 'git'}", "--work-tree=.", "check-ignore"),
            *("--no-index", "-z", "--stdin"),
            stdin=b"\0".join(map(os.fsencode, asked)),
            env=NO_USER_CONFIG,
            ok=(0, 1),
        )
        return {name.removeprefix("./") for name in names(output)}


def _users_excludes(location: str) -> bytes:
    """The ignore rules that live outside the tree: the repository's own, and the user's."""
    local = git(location, "rev-parse", "--git-path", "info/exclude").strip()
    personal = git(location, "config", "--path", "core.excludesFile", ok=(0, 1)).strip()
    usual = Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    files = [Path(location, os.fsdecode(personal) or usual), Path(location, os.fsdecode(local))]
    return b"\n".join(file.read_bytes() for file in files if file.is_file())
