import pytest

from rayworld import launch


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs a command in this process and in a scratch folder. Returns its output, or its error if one is expected."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)

    def call(*arguments, status=0):
        actual, said = launch.main([str(argument) for argument in arguments]), capsys.readouterr()
        assert actual == status, said.err
        return said.err if status else said.out

    return call
