# A container's shell reads this, and gives the JVM the options that it prints: those with which
# it maps Hadoop's classes from an archive. That needs the same JDK, and Hadoop's jars first
# on the class path. So nothing is printed if something else is meant to come before them.
case $CLASSPATH in "$PWD:$HADOOP_CONF_DIR:$PWD/@LINK@/*"*) ;; *) return ;; esac
for own in org container-log4j.properties; do
	if [ -e "$own" ] || [ -e "$HADOOP_CONF_DIR/$own" ]; then return; fi
done
if [ "$(<"$JAVA_HOME/release")" = "$(<@LINK@/release)" ]; then
	echo '-XX:SharedArchiveFile=@LINK@/classes.jsa -cp "@JARS@:$CLASSPATH"'
fi
