#include <jni.h>

JNIEXPORT void JNICALL Java_HeldOverLoops_enter(JNIEnv *env, jclass class, jobject monitor) {
    (*env)->MonitorEnter(env, monitor);
}

JNIEXPORT void JNICALL Java_HeldOverLoops_exit(JNIEnv *env, jclass class, jobject monitor) {
    (*env)->MonitorExit(env, monitor);
}
