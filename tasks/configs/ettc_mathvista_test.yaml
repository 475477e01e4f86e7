task: ettc_mathvista_test
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvista_test
