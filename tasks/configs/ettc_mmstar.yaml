task: ettc_mmstar
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmstar
