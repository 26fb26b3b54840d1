import pytest


@pytest.fixture
def measure(benchmark, capsys, request):
    """Runs a simulation once, and prints and records its figures."""

    def run(simulation, *arguments):
        figures = benchmark.pedantic(simulation, arguments, {"seed": 1}, rounds=1)
        benchmark.extra_info.update(figures)
        shown = ", ".join(
            f"{name} {figure:{'.2f' if name.startswith('replies') else '.2%'}}"
            for name, figure in figures.items()
        )
        with capsys.disabled():
            print(f"\n{request.node.callspec.id}: {shown}", end=" ")
        return figures

    return run
