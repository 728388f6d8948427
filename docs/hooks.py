"""What MkDocs adds to the pages: the README as the front page, and each command's help."""

import io
from contextlib import redirect_stdout
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from petiole.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
HELP_MARK = "<!-- help -->"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    readme = (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    files.append(File.generated(config, "LICENSE", abs_src_path=str(ROOT / "LICENSE")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    if HELP_MARK in markdown:
        markdown = markdown.replace(HELP_MARK, "\n".join(map(_help_section, COMMANDS)))
    return markdown.replace("../README.md", "index.md")


def _help_section(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        main([command, "--help"])
    return f"## {command}\n\n```text\n{printed.getvalue()}```\n"
