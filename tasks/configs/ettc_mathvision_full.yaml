task: ettc_mathvision_full
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mathvision_full
