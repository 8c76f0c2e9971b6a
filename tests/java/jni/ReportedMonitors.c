#include <jni.h>

JNIEXPORT void JNICALL Java_ReportedMonitors_enter(JNIEnv *env, jclass class, jobject monitor) {
    (*env)->MonitorEnter(env, monitor);
}

JNIEXPORT void JNICALL Java_ReportedMonitors_exit(JNIEnv *env, jclass class, jobject monitor) {
    (*env)->MonitorExit(env, monitor);
}
