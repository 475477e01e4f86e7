task: ettc_mmmu_test
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmmu_test
