import io

from detectability.cli.output import prepare_streams


def test_a_pipe_with_a_windows_code_page_gets_every_sign(monkeypatch):
    pipes = {name: io.TextIOWrapper(io.BytesIO(), "cp1252") for name in ("stdout", "stderr")}
    for name, pipe in pipes.items():
        monkeypatch.setattr(f"sys.{name}", pipe)
    prepare_streams()
    for pipe in pipes.values():
        print("d′ and σ", end="", file=pipe, flush=True)
        assert pipe.buffer.getvalue() == "d′ and σ".encode()
