from typing import Annotated, Literal

from typer import Argument

from rnktm_bench.cli.options import DATASETS


def list_names(what: Annotated[Literal["protocols", "methods", "datasets"], Argument()]) -> None:
    """List the protocols, the methods or the datasets."""
    if what == "protocols":
        from rnktm_bench.evaluation.protocols import PROTOCOLS

        rows = {name: protocol.description for name, protocol in PROTOCOLS.items()}
    elif what == "methods":
        from rnktm_bench.methods.lookup import installed_methods
        from rnktm_bench.methods.registry import METHODS

        rows = {name: method.description for name, method in METHODS.items()}
        rows |= {name: f"Installed: {path}" for name, path in installed_methods().items()}
    else:
        rows = DATASETS
    for name, description in rows.items():
        print(f"{name:{max(map(len, rows))}}  {description}")
