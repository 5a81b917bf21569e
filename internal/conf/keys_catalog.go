package conf

// Settings of the catalog of tables.
var (
	MetastoreAddress   = text("howdah.metastore.address", "127.0.0.1:9083", "Where a master serves the catalog, in Hive's metastore protocol.")
	MetastoreURIs      = list("hive.metastore.uris", "", "Where clients find the catalog, as thrift://host:port. A cluster's settings name its masters.")
	MetastorePrincipal = text("hive.metastore.kerberos.principal", "", "The catalog's Kerberos principal. A cluster's settings name the NameNode's.")
	Warehouse          = text("hive.metastore.warehouse.dir", "/user/hive/warehouse", "The folder on HDFS in which databases and tables are made by default.")
)
