/* A JNI library that asks the libjvm.so in $LIBJVM for the running VM, and refuses to load if it gets another. */
#include <dlfcn.h>
#include <jni.h>
#include <stdlib.h>

JNIEXPORT jint JNI_OnLoad(JavaVM *running, void *reserved) {
    jint (*list)(JavaVM **, jsize, jsize *) = dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW), "JNI_GetCreatedJavaVMs");
    JavaVM *found;
    jsize count;
    return list(&found, 1, &count) == JNI_OK && count == 1 && found == running ? JNI_VERSION_1_8 : JNI_ERR;
}
