package conf

import "time"

// Settings of jobs.
var (
	JobFramework    = text("mapreduce.framework.name", "local", "Where jobs run: local, in the driver's own process, or yarn.")
	JobName         = text("mapreduce.job.name", "", "A job's name in YARN. Empty is its command line.")
	JobQueue        = text("mapreduce.job.queuename", "default", "The YARN queue of a job.")
	JobSplitMax     = size("mapreduce.input.fileinputformat.split.maxsize", "128m", "About the most input that one task reads.")
	JobTaskAttempts = integer("mapreduce.map.maxattempts", "4", "How often any one task may fail before its job does.")
	JobExecutors    = integer("howdah.job.executors", "0", "Containers that a job asks for. 0 chooses by the size of its input.")
	JobSlots        = integer("howdah.job.executor.slots", "0", "Tasks that an executor runs at once. 0 is up to two in a container, and one for each core in the driver's own process.")
	JobSlotMemory   = size("howdah.job.slot.memory", "512m", "Memory for each slot. Data that does not fit goes to disk.")
	JobCollectMax   = size("howdah.job.collect.max", "256m", "The most that Collect may bring to the driver, up to 512m.")
	JobDriverMemory = size("howdah.job.driver.memory", "1g", "The container of a driver that is detached.")
	JobSilence      = duration("howdah.job.executor.timeout", "60s", time.Millisecond, "How long an executor may be silent, or take to start, before it is replaced.")
)
