/* Creates a VM with all three hooks and the options that follow its first argument, which says how to end. */
#include <jni.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void exiting(jint status) {
    printf("exit hook %d\n", status);
    _exit(0);
}

static void aborting(void) {
    puts("abort hook");
    _exit(0);
}

static jint print(FILE *stream, const char *format, va_list arguments) {
    printf(stream == stderr ? "[err]" : "[out]");
    return vprintf(format, arguments);
}

int main(int count, char **words) {
    JavaVMOption options[8] = {{"exit", exiting}, {"abort", aborting}, {"vfprintf", print}};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 3, .options = options};
    JavaVM *vm;
    JNIEnv *env;
    setbuf(stdout, NULL);
    for (int i = 2; i < count; i++) {
        options[arguments.nOptions++].optionString = words[i];
    }
    if (JNI_CreateJavaVM(&vm, (void **)&env, &arguments) != JNI_OK) {
        return 0;
    }
    jclass system = (*env)->FindClass(env, "java/lang/System");
    if (!strcmp(words[1], "exit")) {
        (*env)->CallStaticVoidMethod(env, system, (*env)->GetStaticMethodID(env, system, "exit", "(I)V"), 5);
    } else if (!strcmp(words[1], "fatal")) {
        (*env)->FatalError(env, "100%s");
    } else if (!strcmp(words[1], "fault")) {
        *(volatile int *)16 = 1;
    } else if (!strcmp(words[1], "collect")) {
        (*env)->CallStaticVoidMethod(env, system, (*env)->GetStaticMethodID(env, system, "gc", "()V"));
    }
    return (*vm)->DestroyJavaVM(vm);
}
