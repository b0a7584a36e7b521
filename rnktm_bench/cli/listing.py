from collections.abc import Iterator
from typing import Annotated, Literal

from typer import Argument

from rnktm_bench.methods.registry import METHODS, NETWORKS, load


def list_names(
    what: Annotated[Literal["protocols", "methods", "datasets", "settings"], Argument()],
) -> None:
    """List the protocols, the methods, the datasets, or what --set can change."""
    if what == "protocols":
        from rnktm_bench.evaluation.protocols import PROTOCOLS

        rows = {name: protocol.description for name, protocol in PROTOCOLS.items()}
    elif what == "datasets":
        from rnktm_bench.loaders.registry import LAYOUTS

        rows = {name: layout.description for name, layout in LAYOUTS.items()}
    else:
        rows = dict(_methods() if what == "methods" else _settings())
    for name, description in rows.items():
        print(f"{name:{max(map(len, rows))}}  {description}")


def _methods() -> Iterator[tuple[str, str]]:
    from rnktm_bench.methods.lookup import installed_methods

    for name, entry in METHODS.items():
        needs = f"; needs {' and '.join(entry.needs)}" if entry.needs else ""
        yield name, entry.description + needs
    yield from ((name, f"Installed: {path}") for name, path in installed_methods().items())


def _settings() -> Iterator[tuple[str, str]]:
    from rnktm_bench.methods.choice import Choice
    from rnktm_bench.methods.settings import as_typed

    rows = [(name, Choice(entry).settings, {*entry.fixed}) for name, entry in METHODS.items()]
    for name, network in NETWORKS.items():
        rows.append((f"generate --for {name}", load(network.data), {"cameras"}))
        rows.append((f"train --model {name}", load(network.settings), set()))
    for name, usual, hidden in rows:
        values = usual.model_dump(mode="json", exclude=hidden)
        yield name, " ".join(f"{key}={as_typed(value)}" for key, value in values.items()) or "none"
