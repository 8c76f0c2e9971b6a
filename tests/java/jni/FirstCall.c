#include <jni.h>
#include <stdio.h>

JNIEXPORT jstring JNICALL Java_FirstCall_greet(JNIEnv *env, jclass class, jstring name, jint times) {
    char greeting[64];
    const char *text = (*env)->GetStringUTFChars(env, name, NULL);
    snprintf(greeting, sizeof greeting, "%d greetings from %s", times, text);
    (*env)->ReleaseStringUTFChars(env, name, text);
    return (*env)->NewStringUTF(env, greeting);
}
