task: ettc_scienceqa_full
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: scienceqa_full
