import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** ItemRevenue IN OUT: counts and sums the orders of each item. */
public final class ItemRevenue {
  /** An item's orders and revenue so far. */
  public static final class Total implements Writable {
    long orders;
    long revenue;

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeLong(orders);
      out.writeLong(revenue);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      orders = in.readLong();
      revenue = in.readLong();
    }

    @Override
    public String toString() {
      return orders + "\t" + revenue;
    }
  }

  /** Turns a line of order_id,item,amount into one sale. */
  public static final class Parse extends Mapper<LongWritable, Text, Text, Total> {
    private final Text item = new Text();
    private final Total sale = new Total();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      if (offset.get() == 0) {
        return; // the header
      }
      String[] columns = line.toString().split(",");
      item.set(columns[1]);
      sale.orders = 1;
      sale.revenue = Long.parseLong(columns[2]);
      context.write(item, sale);
    }
  }

  /** Both the combiner and the reducer. */
  public static final class Add extends Reducer<Text, Total, Text, Total> {
    @Override
    protected void reduce(Text item, Iterable<Total> parts, Context context)
        throws IOException, InterruptedException {
      Total total = new Total();
      for (Total part : parts) {
        total.orders += part.orders;
        total.revenue += part.revenue;
      }
      context.write(item, total);
    }
  }

  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance();
    job.setJarByClass(ItemRevenue.class);
    job.setMapperClass(Parse.class);
    job.setCombinerClass(Add.class);
    job.setReducerClass(Add.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Total.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    // Verbose waiting polls every second; silent waiting, every five.
    System.exit(job.waitForCompletion(true) ? 0 : 1);
  }
}
