task: ettc_mathvista_full
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvista_full
