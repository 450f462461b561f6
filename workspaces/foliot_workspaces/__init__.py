"""Trees from a git commit or a plain folder: set up once, reused safely, captured byte for byte."""

from foliot import Host, Workspaces, hookimpl
from foliot_workspaces.checkout import GitSource, History
from foliot_workspaces.detection import detect_project
from foliot_workspaces.eviction import prune
from foliot_workspaces.folders import FolderSource, folder_origin, folder_overlay
from foliot_workspaces.git import GitFailed, git
from foliot_workspaces.patches import patch
from foliot_workspaces.project import PROJECT_FILE, Project, load_project
from foliot_workspaces.repository import Repository
from foliot_workspaces.trees import Trees, holders

__all__ = [
    "PROJECT_FILE",
    "GitFailed",
    "History",
    "Project",
    "Repository",
    "detect_project",
    "folder_origin",
    "folder_overlay",
    "git",
    "holders",
    "load_project",
    "patch",
    "prune",
]


@hookimpl
def foliot_workspaces(name: str, host: Host) -> Workspaces | None:
    if name == "git":
        return Trees(host, GitSource())
    return Trees(host, FolderSource()) if name == "folder" else None
