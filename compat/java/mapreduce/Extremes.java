import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Extremes IN OUT: for lines of "NAME NUMBER", each name's count, least and greatest. */
public final class Extremes extends Configured implements Tool {
  /** A Writable of the job's own. */
  public static final class Range implements Writable {
    long count;
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;

    void add(long more, long low, long high) {
      count += more;
      least = Math.min(least, low);
      greatest = Math.max(greatest, high);
    }

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeLong(count);
      out.writeLong(least);
      out.writeLong(greatest);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      count = in.readLong();
      least = in.readLong();
      greatest = in.readLong();
    }

    @Override
    public String toString() {
      return count + " " + least + " " + greatest;
    }
  }

  /** Throws on a line that has no number, and waits for ever on the number -1. */
  public static final class Parse extends Mapper<LongWritable, Text, Text, Range> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      String[] words = line.toString().split(" ");
      long number = Long.parseLong(words[1]);
      if (number == -1) {
        Thread.sleep(Long.MAX_VALUE);
      }
      Range range = new Range();
      range.add(1, number, number);
      context.getCounter("extremes", "lines").increment(1);
      context.write(new Text(words[0]), range);
    }
  }

  /** Both the combiner and the reducer. */
  public static final class Merge extends Reducer<Text, Range, Text, Range> {
    @Override
    protected void reduce(Text name, Iterable<Range> ranges, Context context)
        throws IOException, InterruptedException {
      Range all = new Range();
      for (Range range : ranges) {
        all.add(range.count, range.least, range.greatest);
      }
      context.write(name, all);
    }
  }

  /** Partitions names by their length. */
  public static final class ByLength extends Partitioner<Text, Range> {
    @Override
    public int getPartition(Text name, Range range, int partitions) {
      return name.getLength() % partitions;
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "extremes");
    job.setJarByClass(Extremes.class);
    job.setMapperClass(Parse.class);
    job.setCombinerClass(Merge.class);
    job.setPartitionerClass(ByLength.class);
    job.setReducerClass(Merge.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Range.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Extremes(), args));
  }
}
