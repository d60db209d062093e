package dev.cuprite.junit;

import java.lang.annotation.Annotation;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** What a test, and the classes around it, ask of a device. */
record Needs(boolean gpu, boolean cpu, boolean checked) {
  static Needs of(ExtensionContext test) {
    boolean controls =
        test.getTestMethod()
            .filter(method -> List.of(method.getParameterTypes()).contains(CpuControl.class))
            .isPresent();
    boolean gpu = has(test, RequiresGpu.class);
    boolean cpu = controls || has(test, RequiresCpu.class);
    if (gpu && cpu) {
      throw new ExtensionConfigurationException(
          "a test with @RequiresGpu can have neither @RequiresCpu nor a CpuControl");
    }
    return new Needs(gpu, cpu, !has(test, Unchecked.class));
  }

  boolean allow(String device) {
    return device.equals(Machine.CPU) ? !gpu : !cpu;
  }

  private static boolean has(ExtensionContext context, Class<? extends Annotation> annotation) {
    Optional<ExtensionContext> outer = context.getParent();
    return AnnotationSupport.isAnnotated(context.getElement(), annotation)
        || (outer.isPresent() && has(outer.get(), annotation));
  }
}
