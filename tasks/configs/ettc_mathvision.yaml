task: ettc_mathvision
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvision
