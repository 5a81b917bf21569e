import java.net.InetSocketAddress;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.v2.api.HSClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetDelegationTokenRequest;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.token.SecretManager;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/** Gets, renews and cancels a token of HDFS, of the ResourceManager and of the job history, as ann. */
public final class DelegationTokens {
  public static void main(String[] args) throws Exception {
    Configuration conf = new YarnConfiguration();
    conf.addResource("mapred-site.xml");
    exercise(FileSystem.get(conf).getDelegationToken("ann"), conf);

    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(conf);
      yarn.start();
      Text service = ClientRMProxy.getRMDelegationTokenService(conf);
      exercise(ConverterUtils.convertFromYarn(yarn.getRMDelegationToken(new Text("ann")), service), conf);
    }

    InetSocketAddress address = NetUtils.createSocketAddr(conf.get("mapreduce.jobhistory.address"));
    HSClientProtocol history =
        (HSClientProtocol) YarnRPC.create(conf).getProxy(HSClientProtocol.class, address, conf);
    GetDelegationTokenRequest request = Records.newRecord(GetDelegationTokenRequest.class);
    request.setRenewer("ann");
    exercise(ConverterUtils.convertFromYarn(history.getDelegationToken(request).getDelegationToken(), address), conf);
  }

  private static void exercise(Token<?> token, Configuration conf) throws Exception {
    if (token.renew(conf) < System.currentTimeMillis()) {
      throw new AssertionError("renewal gave a time in the past");
    }
    token.cancel(conf);
    try {
      token.renew(conf);
    } catch (SecretManager.InvalidToken | org.apache.hadoop.ipc.RemoteException e) {
      if (!e.getMessage().contains("was revoked")) {
        throw e;
      }
      System.out.println(token.getKind() + " " + token.decodeIdentifier().getUser().getUserName());
      return;
    }
    throw new AssertionError("a cancelled token was renewed");
  }

  private DelegationTokens() {}
}
