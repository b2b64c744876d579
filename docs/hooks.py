"""What MkDocs and mkdocstrings need to build this manual as a site."""

import re
from pathlib import Path

import griffe

ROOT = Path(__file__).resolve().parent.parent
ROOT_PAGES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}


def on_files(files, config):
    """Add the pages at the project's root."""
    from mkdocs.structure.files import File

    for name, page in ROOT_PAGES.items():
        files.append(File.generated(config, page, content=(ROOT / name).read_text("utf-8")))
    return files


def on_page_markdown(markdown, **_):
    """Links are written for the repository. In the site, all pages are in one folder."""
    for name, page in ROOT_PAGES.items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(name)}", f"]({page}", markdown)
    return re.sub(r'(\]\(|src=")docs/', r"\1", markdown)


class DoctestExamples(griffe.Extension):
    """Griffe shows lines after `>>>` as code only under the heading "Examples"."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"Example(?=:\n +>>>)", "Examples", obj.docstring.value)
