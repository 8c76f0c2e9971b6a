#include <jni.h>

JNIEXPORT jint JNICALL Java_KeptAndEntered_enter(JNIEnv *env, jclass class, jobject monitor) {
    return (*env)->MonitorEnter(env, monitor);
}

JNIEXPORT jint JNICALL Java_KeptAndEntered_exit(JNIEnv *env, jclass class, jobject monitor) {
    return (*env)->MonitorExit(env, monitor);
}
