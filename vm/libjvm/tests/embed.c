#include <jni.h>
#include <stdio.h>

int main(void) {
    JavaVMOption option = {.optionString = "-Dgreeting=hello"};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **)&env, &arguments) != JNI_OK) {
        return 1;
    }
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
    const char *keys[] = {"greeting", "java.vm.vendor"};
    for (int i = 0; i < 2; i++) {
        jstring value = (*env)->CallStaticObjectMethod(env, system, get, (*env)->NewStringUTF(env, keys[i]));
        puts((*env)->GetStringUTFChars(env, value, NULL));
    }
    return (*vm)->DestroyJavaVM(vm);
}
