task: ettc_mmmu_full
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmmu_full
