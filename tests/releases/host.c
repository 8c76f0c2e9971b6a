/* Runs Which on the libjvm.so that it is given, which it loads as JPype does. */
#include <dlfcn.h>
#include <jni.h>

int main(int count, char **words) {
    jint (*create)(JavaVM **, JNIEnv **, void *) = dlsym(dlopen(words[1], RTLD_NOW), "JNI_CreateJavaVM");
    JavaVMOption option = {.optionString = "-Djava.class.path=input/which.jar"};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *env;
    if (create(&vm, &env, &arguments) != JNI_OK) {
        return 1;
    }
    jclass which = (*env)->FindClass(env, "Which");
    (*env)->CallStaticVoidMethod(env, which, (*env)->GetStaticMethodID(env, which, "main", "([Ljava/lang/String;)V"), NULL);
    return (*vm)->DestroyJavaVM(vm);
}
