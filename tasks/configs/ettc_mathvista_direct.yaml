task: ettc_mathvista_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvista
direct: true
