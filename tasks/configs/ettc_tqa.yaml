task: ettc_tqa
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: tqa
