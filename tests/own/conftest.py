import pytest

from ettc_lmms.errors import EttcError
from ettc_lmms.tasks.own.finding import CLASS_LINE, config_of
from ettc_lmms.tasks.own.questions import OwnQuestions
from support.data import png


class Bench:
    """A folder with two pictures, in which to write a table and its task file."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "pictures").mkdir(parents=True)
        for colour, size in (("red", 32), ("blue", 48)):
            (folder / "pictures" / f"{colour}.png").write_bytes(png(colour, (size, size)))

    def write(self, rows, keys="", file="rows.csv", task="trees"):
        if rows is not None:
            (self.folder / file).write_bytes(rows.encode() if isinstance(rows, str) else rows)
        data = f"data: {file}\n" if file else ""
        path = self.folder / f"{task}.yaml"
        path.write_text(f"task: {task}\n{CLASS_LINE}\n{data}{keys}\n")
        return path

    def load(self, *args, **kwargs):
        config = config_of(self.write(*args, **kwargs))
        del config["class"]
        questions = OwnQuestions(config)
        questions.check_images(range(len(questions)))
        return questions[:]

    def refusal(self, *args, **kwargs):
        with pytest.raises(EttcError) as error:
            self.load(*args, **kwargs)
        return str(error.value).replace(f"{self.folder}/", "")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "bench")
