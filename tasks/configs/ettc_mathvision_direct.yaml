task: ettc_mathvision_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvision
direct: true
