task: ettc_mmmu_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmmu
direct: true
