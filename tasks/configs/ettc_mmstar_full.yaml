task: ettc_mmstar_full
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmstar_full
