task: ettc_mathvista
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvista
