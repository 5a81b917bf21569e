import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskReport;
import org.apache.hadoop.mapreduce.TaskType;

/** Inspect JOB...: prints what Hadoop's client can learn of each job, leaving out times. */
public final class Inspect {
  public static void main(String[] args) throws Exception {
    Cluster cluster = new Cluster(new Configuration());
    for (String id : args) {
      Job job = cluster.getJob(JobID.forName(id));
      if (job == null) {
        System.out.println(id + " is unknown");
        continue;
      }
      System.out.println(id + " " + job.getJobName() + " " + job.getJobState());
      System.out.println("lines " + job.getCounters().findCounter("extremes", "lines").getValue());
      for (TaskType type : new TaskType[] {TaskType.MAP, TaskType.REDUCE}) {
        for (TaskReport task : job.getTaskReports(type)) {
          long lines = task.getTaskCounters().findCounter("extremes", "lines").getValue();
          System.out.println(task.getTaskId() + " " + task.getCurrentStatus() + " " + lines);
        }
      }
      for (TaskCompletionEvent event : job.getTaskCompletionEvents(0, 100)) {
        System.out.println(event.getTaskAttemptId() + " " + event.getStatus());
        for (String diagnostics : job.getTaskDiagnostics(event.getTaskAttemptId())) {
          System.out.println(diagnostics.lines().findFirst().orElse(""));
        }
      }
    }
  }
}
