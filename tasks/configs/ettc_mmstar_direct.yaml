task: ettc_mmstar_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmstar
direct: true
