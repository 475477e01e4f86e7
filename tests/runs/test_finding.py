import openpyxl

from ettc_lmms.runs import read

HEADINGS = ["index", "question", "A", "B", "answer", "prediction"]


def save(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def test_a_vlmevalkit_work_folder_gives_its_predictions_and_not_its_judges_files(tmp_path):
    for model, said in (("big", "A"), ("small", "B")):
        folder = tmp_path / model / "T20260102-030405"
        folder.mkdir(parents=True)
        row = [1, "Which?", "oak", "elm", "A", said]
        for name in (f"{model}_Quiz.xlsx", f"{model}_Quiz_MINI.xlsx"):
            save(folder / name, HEADINGS, row)
            (folder.parent / name).symlink_to(folder / name)
        save(folder / f"{model}_Quiz_openai_result.xlsx", [*HEADINGS, "hit"], [*row, 1])
        (folder / f"{model}_Quiz_acc.csv").write_text("split,Overall\nnone,1.0\n")
        (folder / f"~${model}_Quiz.xlsx").write_text("a lock")
        (folder / "status.json").write_text("{}")
    found = {each.task: each.votes for each in read(tmp_path)}
    assert found.keys() == {"Quiz", "Quiz_MINI"}
    for votes in found.values():
        assert (votes.members, votes.choices.tolist()) == (("big", "small"), [[[0], [1]]])
