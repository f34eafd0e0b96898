"""The REPL's line editor: indentation, highlighting, completion and history."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import completion_is_selected
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.styles import Style

from repl.interactive.session import COMMANDS, Session, is_complete
from sexpr.builtins.standard import is_public
from sexpr.syntax.expander import KEYWORDS
from sexpr.syntax.lexer import TOKEN
from sexpr.values.pretty import HEADS

PROMPT = "evo> "
BANNER = "evoscheme: Scheme with genetic programming. Type ,help for help, and Ctrl-D to leave."
STYLE = Style.from_dict(
    {
        "prompt": "ansigreen bold",
        "keyword": "ansimagenta bold",
        "text": "ansigreen",
        "constant": "ansicyan",
        "comment": "ansibrightblack italic",
        "partner": "reverse bold",
    }
)
_CONSTANT = re.compile(r"#|[+-]?\.?[0-9]")
_OPENERS = ("OPEN", "VECTOR", "BYTES")


def _tokens(text: str) -> Iterator[tuple[str, int, int]]:
    """Each token's kind and span, however unfinished the text is. Gaps are spaces and comments."""
    position = 0
    while (found := TOKEN.match(text, position)) and found.lastgroup not in ("end", None):
        kind = str(found.lastgroup)
        start, position = found.span(kind)
        if kind == "unended":
            kind, position = "string", len(text)
        elif kind == "comment":
            position = text.find("|#", position) + 2 if "|#" in text[position:] else len(text)
        yield kind, start, position


def indentation(text: str) -> int:
    """The column for a new line after `text`."""
    opened: list[list[tuple[str, int, int]]] = []  # each open list's bracket, then its elements
    for token in _tokens(text):
        kind, _, end = token
        if kind == "string" and end == len(text) and not TOKEN.fullmatch(text, token[1]):
            return 0
        if kind == "CLOSE":
            del opened[-1:]
        elif opened and opened[-1][-1][0] != "QUOTE":
            opened[-1].append(token)
        elif opened:
            opened[-1][-1] = (kind, opened[-1][-1][1], end)
        if kind in _OPENERS:
            opened.append([token])
    if not opened:
        return 0

    def column(offset: int) -> int:
        return offset - text.rfind("\n", 0, offset) - 1

    (_, start, end), *items = opened[-1]
    if not items or items[0][0] != "word":
        return column(end)
    if text[items[0][1] : items[0][2]] in HEADS or len(items) == 1:
        return column(start) + 2
    return column(items[1][1])


def partner(text: str, cursor: int) -> tuple[int, ...]:
    """The bracket at or just before the cursor, and its match."""
    opened: list[int] = []
    for kind, start, end in _tokens(text):
        if kind in _OPENERS:
            opened.append(end - 1)
        elif kind == "CLOSE" and opened:
            opening = opened.pop()
            if cursor in (opening, end):
                return opening, start
    return ()


class _Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        text, position = document.text, 0
        lines: list[StyleAndTextTuples] = [[]]

        def add(style: str, piece: str) -> None:
            first, *rest = piece.split("\n")
            lines[-1].append((style, first))
            lines.extend([(style, line)] for line in rest)

        for kind, start, end in _tokens(text):
            word, style = text[start:end], ""
            if kind in ("string", "character", "comment"):
                style = "class:comment" if kind == "comment" else "class:text"
            elif kind == "word" and (word in KEYWORDS or word in HEADS or _CONSTANT.match(word)):
                style = "class:constant" if _CONSTANT.match(word) else "class:keyword"
            add("class:comment", text[position:start])
            add(style, word)
            position = end
        add("class:comment", text[position:])
        return lambda number: lines[number] if number < len(lines) else []


class _Partners(Processor):
    """prompt_toolkit's own would count the brackets in strings and comments."""

    def __init__(self) -> None:
        self.known: tuple[Document | None, list[tuple[int, int]]] = None, []

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        document, fragments = transformation_input.document, transformation_input.fragments
        if self.known[0] != document:
            offsets = partner(document.text, document.cursor_position)
            self.known = document, [document.translate_index_to_position(at) for at in offsets]
        for row, column in () if get_app().is_done else self.known[1]:
            if row == transformation_input.lineno:
                fragments = explode_text_fragments(fragments)
                column = transformation_input.source_to_display(column)
                fragments[column] = "class:partner", fragments[column][1]
        return Transformation(fragments)


class _Names(Completer):
    def __init__(self, session: Session) -> None:
        self.session = session

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        word = re.split(r"[\s()\[\]'`,\"]", before)[-1]
        if before.strip() == f",{word}":
            names = list(COMMANDS)
        else:
            names = list(filter(is_public, self.session.scheme.environment.names())) if word else []
        return (Completion(name, -len(word)) for name in names if name.startswith(word))


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~completion_is_selected)
    def enter(event: KeyPressEvent) -> None:
        document = event.current_buffer.document
        at_end = not document.text_after_cursor.strip() or document.line_count == 1
        if at_end and is_complete(document.text):
            event.current_buffer.validate_and_handle()
        else:
            new_line(event)

    @keys.add("enter", filter=completion_is_selected)
    def take_completion(event: KeyPressEvent) -> None:
        event.current_buffer.complete_state = None

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        before = event.current_buffer.document.text_before_cursor
        event.current_buffer.insert_text("\n" + " " * indentation(before))

    return keys


def _history() -> History:
    try:
        path = user_state_path("evoscheme", ensure_exists=True) / "history"
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def read_terminal(session: Session) -> None:
    editor: PromptSession[Any] = PromptSession(
        [("class:prompt", PROMPT)],
        multiline=True,
        prompt_continuation=" " * len(PROMPT),
        lexer=_Highlighter(),
        completer=_Names(session),
        complete_while_typing=False,
        input_processors=[_Partners()],
        key_bindings=_keys(),
        history=_history(),
        style=STYLE,
        reserve_space_for_menu=4,
    )
    print(BANNER)
    while True:
        try:
            session.handle(editor.prompt())
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
