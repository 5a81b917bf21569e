import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.security.UserGroupInformation;

/** Logs in with the metastore client that Spark brings, and declares the table t again under another name. */
public class HiveClient {
  public static void main(String[] args) throws Exception {
    HiveMetaStoreClient client = new HiveMetaStoreClient(new HiveConf());
    Table table = client.getTable("default", "t");
    table.setTableName(args[0]);
    table.getSd().setLocation(null);
    client.createTable(table);
    if (UserGroupInformation.isSecurityEnabled()) {
      String user = UserGroupInformation.getCurrentUser().getUserName();
      client.getDelegationToken(user, user);
    }
    System.out.println("tables " + client.getAllTables("default"));
    client.close();
  }
}
