package dev.cuprite.junit;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContext;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContextProvider;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Repeats a method or a class for {@link OnEachDevice}. */
final class EachDevice
    implements TestTemplateInvocationContextProvider, ClassTemplateInvocationContextProvider {
  private static final Namespace NAMESPACE = Namespace.create(EachDevice.class);

  /** The device of the repetition that the test is in, if it is in one. */
  static Optional<String> current(ExtensionContext test) {
    return Optional.ofNullable(test.getStore(NAMESPACE).get(Round.class, String.class));
  }

  @Override
  public boolean supportsTestTemplate(ExtensionContext context) {
    return supportsClassTemplate(context);
  }

  @Override
  public boolean supportsClassTemplate(ExtensionContext context) {
    return AnnotationSupport.isAnnotated(context.getElement(), OnEachDevice.class);
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext context) {
    return devices(context).map(Round::new);
  }

  @Override
  public Stream<Round> provideClassTemplateInvocationContexts(ExtensionContext context) {
    return devices(context).map(Round::new);
  }

  private static Stream<String> devices(ExtensionContext context) {
    Needs needs = Needs.of(context);
    List<String> present = needs.cpu() ? List.of(Machine.CPU) : Machine.devices();
    return current(context).map(List::of).orElse(present).stream().filter(needs::allow);
  }

  record Round(String device)
      implements TestTemplateInvocationContext, ClassTemplateInvocationContext {
    @Override
    public String getDisplayName(int invocationIndex) {
      return device;
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of();
    }

    @Override
    public void prepareInvocation(ExtensionContext context) {
      context.getStore(NAMESPACE).put(Round.class, device);
    }
  }
}
