task: ettc_mmmu
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmmu
