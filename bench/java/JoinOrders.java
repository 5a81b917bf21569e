import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/** JoinOrders IN OUT: gives each of IN/orders.csv the name that IN/customers.csv has for its customer. */
public final class JoinOrders {
  /** Keys a line of order_id,customer_id,amount or of customer_id,name by its customer. */
  public static final class Tag extends Mapper<LongWritable, Text, LongWritable, Text> {
    private final LongWritable customer = new LongWritable();
    private final Text tagged = new Text();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      if (offset.get() > 0) {
        String[] columns = line.toString().split(",");
        boolean order = columns.length == 3;
        customer.set(Long.parseLong(columns[order ? 1 : 0]));
        tagged.set(order ? "o" + columns[0] + "\t" + columns[2] : "c" + columns[1]);
        context.write(customer, tagged);
      }
    }
  }

  /** Pairs a customer's orders with its name. */
  public static final class Match extends Reducer<LongWritable, Text, LongWritable, Text> {
    private final Text joined = new Text();

    @Override
    protected void reduce(LongWritable customer, Iterable<Text> values, Context context)
        throws IOException, InterruptedException {
      List<String> orders = new ArrayList<>();
      List<String> names = new ArrayList<>();
      for (Text value : values) {
        (value.charAt(0) == 'o' ? orders : names).add(value.toString().substring(1));
      }
      for (String order : orders) {
        for (String name : names) {
          joined.set(order + "\t" + name);
          context.write(customer, joined);
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Job job = Jobs.writing(JoinOrders.class, args[1]);
    job.setMapperClass(Tag.class);
    job.setReducerClass(Match.class);
    job.setOutputKeyClass(LongWritable.class);
    job.setOutputValueClass(Text.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    Jobs.run(job);
  }
}
