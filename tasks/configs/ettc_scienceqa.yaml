task: ettc_scienceqa
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: scienceqa
