import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.CombineTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/** CombinedWordCount IN OUT: is WordCount with small files combined, into a split for each core. */
public final class CombinedWordCount {
  public static void main(String[] args) throws Exception {
    Job job = Jobs.writing(CombinedWordCount.class, args[1]);
    job.setMapperClass(WordCount.Split.class);
    Jobs.summing(job);
    Path in = new Path(args[0]);
    long bytes = in.getFileSystem(job.getConfiguration()).getContentSummary(in).getLength();
    job.setInputFormatClass(CombineTextInputFormat.class);
    FileInputFormat.setMaxInputSplitSize(job, bytes / job.getNumReduceTasks() + 1);
    FileInputFormat.addInputPath(job, in);
    Jobs.run(job);
  }
}
